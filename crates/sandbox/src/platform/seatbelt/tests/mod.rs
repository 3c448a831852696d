//! What can be tested without a Mac: the profile's text, and all around the confining itself.

mod model;
mod profiles;
mod starts;
