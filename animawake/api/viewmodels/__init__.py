"""The data that the tray and the window display, computed without Qt."""
