"""From images to a recogniser: reading, PCA, a classifier, and the file that holds them."""
