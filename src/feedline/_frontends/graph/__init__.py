"""The objects that users build graphs with, and get data back in."""
