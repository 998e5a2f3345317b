"""The same models and algorithms, as well as we can write them in other libraries."""
