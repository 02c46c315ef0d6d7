"""Every recipe, with its options and the papers' settings."""

from models_app.ml.catalogue import de_vries, everyday, gren, pelicon

CATALOGUE = (*everyday.RECIPES, *gren.RECIPES, *pelicon.RECIPES, *de_vries.RECIPES)
