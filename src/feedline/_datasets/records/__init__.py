"""What the formats that pack many records into one file share."""
