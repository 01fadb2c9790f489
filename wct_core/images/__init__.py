"""Reading and writing pictures, sheets and plots."""
