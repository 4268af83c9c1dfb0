//! The offline commands, driven as a user drives them.

mod check;
mod commands;
mod corpus;
mod docs;
mod fix;
mod formats;
mod ledger;
mod reading;
mod recommend;
mod sandbox;
mod scan;
