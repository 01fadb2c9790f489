"""Where things are: people and animals, their faces and skin, the subject, and the sky."""
