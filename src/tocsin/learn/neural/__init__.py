"""Deep networks. PyTorch trains and exports them; NumPy alone applies them."""
