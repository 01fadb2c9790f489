"""Recipes that make models. Never imported when stylizing."""
