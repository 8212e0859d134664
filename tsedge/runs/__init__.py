"""A trained model with the record of its training, and the folder that holds them."""
