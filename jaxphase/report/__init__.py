"""Figures, tables, the HTML report and exports."""
