"""Style, units, tables and HTML, for every package that shows something."""
