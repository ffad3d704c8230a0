"""The default frame model: forecast how each layer of the scene moves, and then make the pixels."""
