/* Of fixed length, so that a new stamp moves nothing else in the image. */
const char build_stamp[32] = BUILD_STAMP;
