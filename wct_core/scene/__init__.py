"""Where things are: people and animals, their faces, skin, hair and clothes, the subject, the sky, and lettering."""
