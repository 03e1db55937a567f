//! A kernel's mistakes become errors that say where they happened, and harm nothing else.

mod bounds;
mod damage;
mod ending;
mod exit;
mod hoisted;
mod kinds;
mod overflow;
mod patterns;
mod recovery;
