// Computational geometry: a sweep line, with balanced trees and exact predicates.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "boost/polygon/voronoi_builder.hpp"
#include "boost/polygon/voronoi_diagram.hpp"

int main(int argc, char **argv) {
    uint32_t seed = 1;
    auto coordinate = [&seed] { return static_cast<int>((seed = seed * 1664525 + 1013904223) >> 12); };
    uint64_t digest = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        boost::polygon::default_voronoi_builder builder;
        for (int i = 0; i < 5000; i++) {
            int x = coordinate();
            builder.insert_point(x, coordinate());
        }
        boost::polygon::voronoi_diagram<double> diagram;
        builder.construct(&diagram);
        for (const auto &edge : diagram.edges()) digest = digest * 31 + edge.cell()->source_index();
    }
    printf("%016llx\n", static_cast<unsigned long long>(digest));
}
