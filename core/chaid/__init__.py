"""Chi-squared automatic interaction detection (Kass 1980): levels are merged and splits chosen by significance."""
