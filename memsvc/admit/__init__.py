"""The one gate between what was said and what is believed."""
