from spanway.onboarding.personal import personal


def test_personal_names_are_picked_in_any_spelling():
    names = ["Customer.Email", "contactEmail", "E_MAIL", "PhoneNumber", "staff.BirthDate", "address_line2", "SSN"]
    names += ["password_hash", "client_secret", "APIKey", "Invoice.BillingAddress", "emails", "IBAN"]
    assert personal(names) == names


def test_names_that_only_resemble_them_are_not():
    names = ["email_verified", "has_email", "email.id", "microphone", "phone_type", "next_page_token", "name"]
    names += ["must_change_password", "mac_address", "secret_id", "keep_email_private", "is_mobile"]
    assert personal(names) == []
