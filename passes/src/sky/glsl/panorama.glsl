// The equirectangular projection. Longitude runs from -pi to pi across it, and colatitude from 0 to pi down it.

#include "constants.glsl"

vec3 panorama_direction(float longitude, float colatitude) {
    return vec3(sin(colatitude) * cos(longitude), cos(colatitude), sin(colatitude) * sin(longitude));
}
