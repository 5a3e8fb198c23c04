"""Exact CART: every cut of every column, found in presorted lists."""
