"""The seek index, by which later epochs jump to a window."""
