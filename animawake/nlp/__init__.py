"""Pure functions of English text: tokens, dates, keywords, salience, lessons, relations and statements."""
