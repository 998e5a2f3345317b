"""Run folders, the shipped models, and opening those of earlier formats."""
