"""Pure functions over text: terms, token counts, dates and encodings."""
