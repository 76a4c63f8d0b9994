#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 1200, DIMENSIONS = 4, BLOBS = 8, NOISE = -1, UNSEEN = -2 };

typedef struct { double at[DIMENSIONS]; } Point;
typedef struct { int rounds; double inertia; } Fit;

static long seed = 29;
static double uniform(void) {
    seed = seed * 48271 % 2147483647;
    return seed / 2147483647.0;
}

static Point random_point(void) {
    Point point;
    for (int d = 0; d < DIMENSIONS; d++) point.at[d] = uniform() * 100;
    return point;
}

static void make_points(Point *points) {
    Point centres[BLOBS];
    for (int blob = 0; blob < BLOBS; blob++) centres[blob] = random_point();
    for (int i = 0; i < POINTS; i++) {
        if (uniform() < 0.1) {
            points[i] = random_point();
        } else {
            const Point *centre = &centres[(int)(uniform() * BLOBS)];
            for (int d = 0; d < DIMENSIONS; d++) {
                double a = uniform(), b = uniform(), c = uniform();
                points[i].at[d] = centre->at[d] + (a + b + c - 1.5) * 12;
            }
        }
    }
}

static double squared_distance(const Point *a, const Point *b) {
    double total = 0;
    for (int d = 0; d < DIMENSIONS; d++) {
        double gap = a->at[d] - b->at[d];
        total += gap * gap;
    }
    return total;
}

static int nearest(const Point *point, const Point *centres, int k) {
    int best = 0;
    double best_distance = INFINITY;
    for (int index = 0; index < k; index++) {
        double distance = squared_distance(point, &centres[index]);
        if (distance < best_distance) {
            best = index;
            best_distance = distance;
        }
    }
    return best;
}

static Point mean(const Point *points, const int *members, int count) {
    Point total = {0};
    for (int i = 0; i < count; i++)
        for (int d = 0; d < DIMENSIONS; d++) total.at[d] += points[members[i]].at[d];
    for (int d = 0; d < DIMENSIONS; d++) total.at[d] /= count;
    return total;
}

static Fit k_means(const Point *points, int k) {
    Point centres[k];
    int labels[POINTS], groups[k][POINTS], counts[k];
    memcpy(centres, points, sizeof centres);
    for (int i = 0; i < POINTS; i++) labels[i] = -1;
    Fit fit = {0, 0};
    bool changed = true;
    while (changed && fit.rounds < 50) {
        changed = false;
        fit.rounds++;
        memset(counts, 0, sizeof counts);
        for (int i = 0; i < POINTS; i++) {
            int label = nearest(&points[i], centres, k);
            groups[label][counts[label]++] = i;
            if (label != labels[i]) {
                labels[i] = label;
                changed = true;
            }
        }
        for (int label = 0; label < k; label++)
            if (counts[label] > 0) centres[label] = mean(points, groups[label], counts[label]);
    }
    for (int i = 0; i < POINTS; i++) fit.inertia += squared_distance(&points[i], &centres[labels[i]]);
    return fit;
}

/* Fills `found`, and returns how many there are. */
static int within(const Point *points, const Point *centre, double radius, int *found) {
    int count = 0;
    for (int i = 0; i < POINTS; i++)
        if (squared_distance(&points[i], centre) <= radius * radius) found[count++] = i;
    return count;
}

static void dbscan(const Point *points, double radius, int min_points, int *labels) {
    int *pending = malloc(POINTS * POINTS * sizeof *pending), cluster = 0;
    for (int i = 0; i < POINTS; i++) labels[i] = UNSEEN;
    for (int i = 0; i < POINTS; i++) {
        if (labels[i] != UNSEEN) continue;
        int top = within(points, &points[i], radius, pending);
        if (top < min_points) {
            labels[i] = NOISE;
            continue;
        }
        labels[i] = cluster;
        while (top > 0) {
            int j = pending[--top];
            if (labels[j] == NOISE) labels[j] = cluster;
            if (labels[j] != UNSEEN) continue;
            labels[j] = cluster;
            int near = within(points, &points[j], radius, pending + top);
            if (near >= min_points) top += near;
        }
        cluster++;
    }
    free(pending);
}

int main(int argc, char **argv) {
    static Point points[POINTS];
    static int labels[POINTS];
    long rounds = 0, clusters = 0, strays = 0, n = atol(argv[1]);
    double inertia = 0;
    for (long turn = 0; turn < n; turn++) {
        make_points(points);
        for (int k = 4; k <= 16; k += 4) {
            Fit fit = k_means(points, k);
            rounds += fit.rounds;
            inertia += fit.inertia;
        }
        dbscan(points, 8, 5, labels);
        int last = NOISE;
        for (int i = 0; i < POINTS; i++) {
            if (labels[i] > last) last = labels[i];
            if (labels[i] == NOISE) strays++;
        }
        clusters += last + 1;
    }
    printf("%ld %.2f %ld %ld\n", rounds, inertia / n, clusters, strays);
}
