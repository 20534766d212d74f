"""The commands themselves: settings in, an `Outcome` out. Nothing here prints."""
