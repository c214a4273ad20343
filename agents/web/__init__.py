"""Fetches pages for `web_fetch`, and turns them into text."""
