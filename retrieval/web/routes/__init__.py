"""The routes of the JSON API, one module for each part of the page."""
