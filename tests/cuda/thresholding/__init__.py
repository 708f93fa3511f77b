"""An operator with a device form, in one folder that nothing in feedline names."""
