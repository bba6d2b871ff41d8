"""The language: templates, declarations, layout, the parser and diagnostics. Needs no device."""
