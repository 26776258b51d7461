const char product[] = "gateway";
const char supply[] = "mains";
