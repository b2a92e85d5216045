"""What a person reads in the morning: `status`, `doctor` and its fixes, and the HTML page."""
