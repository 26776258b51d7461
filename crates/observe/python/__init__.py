"""The Robot listener that records what each test uses. `bundle.py` carries the other modules."""
