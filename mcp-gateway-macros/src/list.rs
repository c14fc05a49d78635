//! Parses and expands `tools![..]` and `tool_group!`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, Path, Token, Visibility, bracketed};

use crate::expand::at;

pub(crate) struct List(Punctuated<Entry, Token![,]>);

/// The path of a tool or a group, with any attributes such as `#[cfg(..)]`.
struct Entry {
    attrs: Vec<Attribute>,
    path: Path,
}

/// The input of `tool_group!`, such as `pub Name = [a, b];`.
pub(crate) struct Group {
    attrs: Vec<Attribute>,
    vis: Visibility,
    ident: Ident,
    members: List,
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let start = input.span();
        match input.call(Path::parse_mod_style) {
            Ok(path) if input.is_empty() || input.peek(Token![,]) => Ok(Self { attrs, path }),
            _ => Err(syn::Error::new(
                start,
                "a list has the names of `#[tool]` functions, separated by commas\n\
                 write it like `tools![get_order, billing::get_invoice]`",
            )),
        }
    }
}

impl Parse for List {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Punctuated::parse_terminated(input).map(Self)
    }
}

impl Parse for Group {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        let ident = input.parse()?;
        input.parse::<Token![=]>()?;
        let members;
        bracketed!(members in input);
        input.parse::<Option<Token![;]>>()?;
        Ok(Self { attrs, vis, ident, members: members.parse()? })
    }
}

impl List {
    pub(crate) fn expand(&self) -> TokenStream {
        let registrations = self.each(|_, ty| {
            quote_spanned!(ty.span()=> <#ty as ::mcp_gateway::__private::Register<_, _, __Checked>>::register,)
        });
        self.checked(&quote! {
            #[cfg(panic = "abort")]
            ::core::compile_error!(
                "a gateway cannot be built with `panic = \"abort\"`: one tool's panic would end \
                 every call, and leave no record\nremove that setting from the Cargo profile"
            );
            ::mcp_gateway::__private::list(::core::option_env!("CARGO_PKG_VERSION"), &[#registrations])
        })
    }

    /// Emits a block that checks the entries and their names, and ends with `rest`.
    fn checked(&self, rest: &TokenStream) -> TokenStream {
        // A function without `#[tool]` has no marker struct, so its name resolves to this fallback type.
        let fallbacks =
            self.each(|_, import| quote!(use ::mcp_gateway::__private::NotATool as #import;));
        let mut imports = TokenStream::new();
        for (index, Entry { attrs, path }) in self.0.iter().enumerate() {
            let import = import_name(index, path);
            imports.extend(quote_spanned!(import.span()=> #(#attrs)* use #path as #import;));
        }
        let names = self.each(|index, ty| {
            quote_spanned!(ty.span()=> (#index, ::mcp_gateway::__private::names::<#ty>()),)
        });
        let refusals = self.each(|index, ty| {
            quote_spanned!(ty.span()=> ::mcp_gateway::__private::refuse_clash(__CLASH, #index);)
        });
        quote! {{
            #fallbacks
            {
                #imports
                const __ENTRIES: &[(usize, ::mcp_gateway::__private::Names)] = &[#names];
                const __CLASH: ::core::option::Option<::mcp_gateway::__private::Clash> =
                    ::mcp_gateway::__private::first_clash::<
                        { ::mcp_gateway::__private::table_size(__ENTRIES) },
                    >(__ENTRIES);
                const _: () = { #refusals };
                type __Checked = ::mcp_gateway::__private::Checked<{ ::mcp_gateway::__private::all_listed(__ENTRIES) }>;
                #rest
            }
        }}
    }

    /// Repeats a piece of code for each entry, under that entry's `cfg`.
    fn each(&self, code: impl Fn(usize, &Ident) -> TokenStream) -> TokenStream {
        let pieces = self.0.iter().enumerate().map(|(index, Entry { attrs, path })| {
            let code = code(index, &import_name(index, path));
            quote!(#(#attrs)* #code)
        });
        pieces.collect()
    }
}

fn import_name(index: usize, path: &Path) -> Ident {
    let last = path.segments.last().map_or_else(Span::call_site, at);
    format_ident!("__Entry{index}", span = last)
}

impl Group {
    pub(crate) fn expand(&self) -> TokenStream {
        let Self { attrs, vis, ident, members } = self;
        if let Some(attr) = members.0.iter().flat_map(|entry| &entry.attrs).next() {
            let message = "a group's members cannot have attributes\n\
                           put the `cfg` on a group of their own, and on its place in `tools![..]`";
            return syn::Error::new_spanned(attr, message).into_compile_error();
        }
        let indices: Vec<_> =
            (0..members.0.len()).map(|index| format_ident!("__I{index}")).collect();
        let bounds = members.each(|position, ty| {
            let index = &indices[position];
            quote!(#ty: ::mcp_gateway::__private::Register<__S, #index, __Checked>,)
        });
        let registrations = members.each(|position, ty| {
            let index = &indices[position];
            quote!(<#ty as ::mcp_gateway::__private::Register<__S, #index, __Checked>>::register(tools);)
        });
        let conditions = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
        let impls = members.checked(&quote! {
            impl ::mcp_gateway::__private::Listed for #ident {
                const NAMES: ::mcp_gateway::__private::Names =
                    ::mcp_gateway::__private::Names::Group(__ENTRIES);
            }
            impl<__S, #(#indices),*> ::mcp_gateway::__private::Register<__S, (#(#indices,)*)> for #ident
            where
                #bounds
            {
                fn register(tools: &mut ::mcp_gateway::Tools<__S>) { #registrations }
            }
        });
        quote! {
            #(#attrs)*
            #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy)]
            #[non_exhaustive]
            #vis enum #ident {}

            #(#conditions)*
            const _: () = #impls;
        }
    }
}
