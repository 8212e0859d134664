"""Models on images, such as the grid."""
