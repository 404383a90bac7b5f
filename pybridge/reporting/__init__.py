"""Results as charts, tables and files."""
