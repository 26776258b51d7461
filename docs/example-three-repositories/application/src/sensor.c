const char product[] = "sensor";
const char supply[] = "battery";
