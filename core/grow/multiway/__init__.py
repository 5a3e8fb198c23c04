"""The grower of ID3, C4.5 and C5.0: splits with many branches, and rows that go down several in fractions."""
