"""Everything that needs torch. Recipes import it late, so that light work never pays for loading it."""
