"""Routes that show why a model predicts as it does, and that let it leave and come back."""
