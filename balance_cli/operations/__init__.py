"""What the command line and the library both call: tables in, a typed result out."""
