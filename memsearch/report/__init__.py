"""`report`: one HTML page that shows all of memory, with no server and no network."""
