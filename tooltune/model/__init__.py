"""What training and inference share: model download, loading, memory estimates and attention."""
