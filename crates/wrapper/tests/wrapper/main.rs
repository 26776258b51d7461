mod c_text;
mod opened;
