"""What is done to a picture: the ways of painting, and the stages around them."""
