"""A model in forms that people and other programs read: rules, pictures, SQL, ONNX and JSON."""
