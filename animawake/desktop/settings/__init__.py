"""The Settings page, with a module for each tab."""
