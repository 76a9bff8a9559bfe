import numpy as np

from animawake.nlp.clustering import cluster_vectors


def generate_clustered_vectors(cluster_count, cluster_size):
    generator = np.random.default_rng(0)
    centers = np.repeat(generator.normal(size=(cluster_count, 384)), cluster_size, axis=0)
    vectors = centers + generator.normal(size=centers.shape)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def cluster_singletons(vectors, new_rows):
    singletons = [[row] for row in range(len(vectors))]
    clusters = cluster_vectors(vectors, singletons, new_rows, min_similarity=0.3, can_merge=lambda *_: True)
    return sorted(map(sorted, clusters))


def test_clusters_larger_than_the_neighbor_count_are_fully_merged():
    vectors = generate_clustered_vectors(cluster_count=5, cluster_size=60)
    expected = [list(range(start, start + 60)) for start in range(0, 300, 60)]
    assert cluster_singletons(vectors, new_rows=range(300)) == expected


def test_only_clusters_near_a_new_row_are_merged():
    vectors = generate_clustered_vectors(cluster_count=2, cluster_size=3)
    assert cluster_singletons(vectors, new_rows=[0]) == [[0, 1, 2], [3], [4], [5]]
