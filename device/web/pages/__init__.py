"""One module for each part of the admin page."""
