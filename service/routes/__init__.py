"""The HTTP routes: thin, with the work done elsewhere and off the event loop."""
